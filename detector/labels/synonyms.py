"""Knows other words for common classes, so that the operator need not map them."""

from collections.abc import Iterable, Sequence

from detector.labels.class_rules import class_index

_GROUPS = (
    ("person", "people", "pedestrian", "human"),
    ("car", "automobile", "auto", "motorcar"),
    ("truck", "lorry"),
    ("bus", "coach"),
    ("bike", "bicycle", "cycle"),
    ("motorbike", "motorcycle"),
    ("plane", "airplane", "aeroplane"),
)


def usual_name(name: str) -> str:
    """Returns a class's commonest name, such as `person` for `Pedestrians`, in lower case."""
    forms = {name.casefold(), *_singulars(name.casefold())}
    return next((group[0] for group in _GROUPS if forms & set(group)), name.casefold())


def plain_synonyms(names: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """Maps each name that is a synonym or the plural of one of the classes to that class."""
    index = class_index(classes)
    found = {}
    for name in (name.casefold() for name in names):
        forms = [name, *_singulars(name)]
        forms += [word for group in _GROUPS if set(group) & set(forms) for word in group]
        if name not in index and (known := [form for form in forms if form in index]):
            found[name] = classes[index[known[0]]]
    return found


def _singulars(name: str) -> list[str]:
    endings = (("s", ""), ("es", ""), ("ies", "y"))
    return [name.removesuffix(many) + one for many, one in endings if name.endswith(many)]
