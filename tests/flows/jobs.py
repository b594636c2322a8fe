"""Jobs for the cluster's tests, in a module that its workers can import."""

import os
import signal

from cypher.errors import InputError


def where(graph, item):
    return item, os.getpid()


def refuse(graph, row):
    raise InputError("a.csv", row, "no good")


def dying_once(job, fatal, flag, graph, item):
    if item == fatal and not flag.exists():
        flag.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return job(graph, item)
