"""Builds XML elements from users' text."""

import re
from xml.etree.ElementTree import Element, SubElement

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(value: object) -> str:
    """Returns a value as text, with a replacement for each character that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", str(value))


def add_element(parent: Element, tag: str, /, **children: object) -> Element:
    """Adds an element with a child for each keyword, which holds that value as its text."""
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = xml_text(value)
    return element
