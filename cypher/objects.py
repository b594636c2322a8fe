"""Tx and Add as py2neo object models, for notebooks. Needs the `py2neo` extra."""

from py2neo.ogm import Label, Model, Property, RelatedFrom, RelatedTo, Repository

from cypher.errors import TxsiftError


class Tx(Model):  # type: ignore[misc]
    """A transaction. What is unknown, or not yet scored, is None."""

    __primarykey__ = "id"

    id = Property()
    step = Property()
    hash = Property()
    time = Property()
    value = Property()
    fee = Property()
    features = Property()
    score = Property()
    alert = Property()
    reasons = Property()

    illicit = Label("Illicit")
    licit = Label("Licit")

    inputs = RelatedFrom("Add", "IN")
    outputs = RelatedTo("Add", "OUT")
    parents = RelatedFrom("Tx", "FLOWS_TO")
    children = RelatedTo("Tx", "FLOWS_TO")


class Add(Model):  # type: ignore[misc]
    """An address within one step. It has no single key, so match on `address` and `step`."""

    address = Property()
    step = Property()
    risk = Property()

    only_receives = Label("Add_A")
    only_spends = Label("Add_B")
    passes_through = Label("Add_C")

    paid_by = RelatedFrom("Tx", "OUT")
    spent_in = RelatedTo("Tx", "IN")
    earlier = RelatedFrom("Add", "NEXT")
    later = RelatedTo("Add", "NEXT")


class ReadOnlyRepository(Repository):  # type: ignore[misc]
    """Refuses writes: they would bypass the writer's lock and the digests that detect changes."""

    def save(self, *objects: Model) -> None:
        raise TxsiftError("These objects are read-only; change the graph with `txsift load`.")

    create = merge = push = delete = save
