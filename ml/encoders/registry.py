"""The encoders by name. A new one is a file with a Network, and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

from ml.encoders.network import Network
from ml.network_settings import FlowSettings, TrainingSettings
from ml.optional import require_dgl


@dataclass(frozen=True)
class EncoderEntry:
    title: str
    find: Callable[[], type[Network]]
    needs_dgl: bool = True
    needs_addresses: bool = False
    settings: type[TrainingSettings] = TrainingSettings

    def network(self) -> type[Network]:
        """Imported only now, so that MAGNN works without DGL."""
        if self.needs_dgl:
            require_dgl(self.title)
        return self.find()


def _at(location: str) -> Callable[[], type[Network]]:
    return partial(resolve_name, f"ml.encoders.{location}")


ENCODERS = {
    "gcn": EncoderEntry("GCN", _at("gcn:GCN")),
    "gat": EncoderEntry("GAT", _at("gat:GAT")),
    "evolvegcn-o": EncoderEntry("EvolveGCN-O", _at("evolvegcn:EvolveGCNO")),
    "evolvegcn-h": EncoderEntry("EvolveGCN-H", _at("evolvegcn:EvolveGCNH")),
    "han": EncoderEntry("HAN", _at("han:HAN"), needs_addresses=True),
    "magnn": EncoderEntry("MAGNN", _at("magnn:MAGNN"), needs_dgl=False, needs_addresses=True),
    "flow-magnn": EncoderEntry(
        "Flow-MAGNN", _at("flow_magnn:FlowMAGNN"), needs_dgl=False, settings=FlowSettings
    ),
}
