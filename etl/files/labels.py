"""What the cells of a label column mean: a class and, for some words, a category."""

import pyarrow as pa
import pyarrow.compute as pc

from cypher.errors import InputError
from etl.files.cells import BLANKS, plain
from etl.files.sheets import Column

# Words for a kind of crime, each with the category that it is stored under.
CATEGORIES = {
    **{word: word for word in ("ransomware", "phishing", "ponzi", "extortion", "terrorism")},
    **dict.fromkeys(("scam", "scams"), "scam"),
    **dict.fromkeys(("sanctions", "sanctioned", "ofac"), "sanctions"),
    **dict.fromkeys(("theft", "stolen", "stolen funds", "hack"), "theft"),
    **dict.fromkeys(("darknet", "darknet market", "dark market"), "darknet"),
    **dict.fromkeys(("laundering", "money laundering"), "laundering"),
}
ILLICIT = ("illicit", "illegal", "fraud", "fraudulent", "malicious", "true positive", *CATEGORIES)
LICIT = ("licit", "legal", "legit", "legitimate", "clean", "benign", "false positive")
# These say little outside a column of labels: a deposit's status may be "ok".
_LICIT_AS_A_LABEL = ("ok", "cleared", "not illicit")
_UNKNOWN = ("unknown", "unlabelled", "unlabeled", *BLANKS)
_MEANING: dict[str, int | None] = {
    **dict.fromkeys(ILLICIT, 1),
    **dict.fromkeys((*LICIT, *_LICIT_AS_A_LABEL), 0),
    **dict.fromkeys(_UNKNOWN),
}
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
# Headings under which a yes or a no is the label, each with the class of a yes.
QUESTIONS = {
    plain(prefix + word): word
    for word in (*ILLICIT, *LICIT)
    for prefix in ("", "is")
    if word not in CATEGORIES or prefix
}


def _words(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(cells, "NFKC"), " \t."))
    cells = pc.replace_substring_regex(cells, r"(\w)[\s_-]+(\w)", r"\1 \2")
    return pc.replace_substring_regex(cells, r"^(\d)[.,]0+$", r"\1")


def are_labels(sample: list[str]) -> bool:
    """Whether a column's first cells show it to hold labels, whatever its heading."""
    words = [w for w in _words(pa.array(sample, pa.string())).to_pylist() if w not in _UNKNOWN]
    decisive = any(word in ILLICIT or word == "licit" for word in words)
    return decisive and 2 * sum(word in _MEANING for word in words) > len(words)


class LabelReader:
    """Reads one file's label column."""

    def __init__(self, heading: str) -> None:
        self.question = QUESTIONS.get(plain(heading))
        self.meaning = dict(_MEANING)
        if self.question:
            yes = int(self.question in ILLICIT)
            self.meaning |= dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, 1 - yes)
        else:
            self.meaning |= {"1": 1, "2": 0, "3": None}
        # Elliptic's coding is taken for granted under Elliptic's heading, else once a 2 shows it.
        self.certain = bool(self.question) or plain(heading) == "class"
        self.doubt: InputError | None = None

    def read(self, column: Column) -> tuple[pa.Array, pa.Array]:
        """The classes (1 for illicit, 0 for licit, null for unknown), and the categories."""
        cells = _words(column.cells)
        at = pc.index_in(cells, pa.array(list(self.meaning)))
        ambiguous = (
            f"the label {{}} is ambiguous, as 1 means illicit in some sets and licit in others; "
            f"rename the column {column.name!r} to 'illicit' if 1 (or true) means illicit, "
            "or to 'licit' if it means licit, or write the labels as those words"
        )
        column.refuse(pc.and_(pc.is_null(at), pc.is_in(cells, pa.array(_YES + _NO))), ambiguous)
        column.refuse(pc.is_null(at), "{} is not a label; write illicit, licit or unknown")
        self.certain |= pc.index(cells, "2").as_py() >= 0
        self.doubt = self.doubt or column.fault(pc.equal(cells, "1"), ambiguous)
        categories = [
            CATEGORIES.get(self.question or "" if word in _YES else word) for word in self.meaning
        ]
        return (
            pa.array(self.meaning.values(), pa.int64()).take(at),
            pa.array(categories, pa.string()).take(at),
        )

    def finish(self) -> None:
        if self.doubt and not self.certain:
            raise self.doubt
