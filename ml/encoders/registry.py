"""The encoders by name. A new one is a file with a Network, and an entry here."""

from dataclasses import dataclass
from pkgutil import resolve_name

from ml.encoders.network import Network
from ml.optional import require_dgl


@dataclass(frozen=True)
class EncoderEntry:
    title: str
    location: str
    needs_dgl: bool = True
    needs_addresses: bool = False

    def network(self) -> type[Network]:
        """Imported only now, so that MAGNN works without DGL."""
        if self.needs_dgl:
            require_dgl(self.title)
        network: type[Network] = resolve_name(f"ml.encoders.{self.location}")
        return network


ENCODERS = {
    "gcn": EncoderEntry("GCN", "gcn:GCN"),
    "gat": EncoderEntry("GAT", "gat:GAT"),
    "evolvegcn-o": EncoderEntry("EvolveGCN-O", "evolvegcn:EvolveGCNO"),
    "evolvegcn-h": EncoderEntry("EvolveGCN-H", "evolvegcn:EvolveGCNH"),
    "han": EncoderEntry("HAN", "han:HAN", needs_addresses=True),
    "magnn": EncoderEntry("MAGNN", "magnn:MAGNN", needs_dgl=False, needs_addresses=True),
}
