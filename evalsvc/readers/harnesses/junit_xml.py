"""A JUnit XML file as suites and cases, streamed within limits. Output is never kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers.expat import ExpatError, XMLParserType

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from evalsvc.limits import Limits
from evalsvc.readers.tables.archives import Member, check_source
from evalsvc.readers.tables.text import unreadable

SUITES = ("testsuite", "testsuites")
ELEMENTS_PER_CASE = 4
ATTRIBUTES_PER_ELEMENT = 10
PIECE = 1 << 20  # expat scans an unfinished tag again with every piece, so they must be large
LONGEST_TAG = 2 * PIECE

RETRY_MARKS = frozenset({"flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun"})
SKIP_COUNTS = ("skipped", "skips", "disabled", "ignored")

_KEPT = (
    "name",
    "classname",
    "time",
    "timestamp",
    "hostname",
    "status",
    "result",
    "tests",
    "failures",
    "errors",
    "file",
    *SKIP_COUNTS,
)


@dataclass(slots=True)
class Case:
    attributes: dict[str, str]
    marks: dict[str, str] = field(default_factory=dict)  # the `type` of each kind of child, such as `failure`
    has_namesake: bool = False  # in another file of the same report
    faults: int = 0  # its `failure` and `error` children
    earlier_tries: int = 0  # that its children record
    is_gos: bool = False  # Its failure is written as Go's reporters write it.
    error_message: str = ""  # only its start, and only to tell an outage by
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Suite:
    attributes: dict[str, str]
    cases: list[Case] = field(default_factory=list)
    suites: list["Suite"] = field(default_factory=list)


def parse(member: Member, limits: Limits) -> Suite:
    """Returns a suite that holds the file's root."""
    builder = _Builder(member.name, limits)
    parser, size = _parser_for(builder), 0
    try:
        for piece in _pieces(member.chunks):
            size += len(piece)
            limits.check("xml_bytes", size, f"bytes in {member.name}", "Leave out the tests' output.")
            parser.Parse(piece)
            if size - parser.CurrentByteIndex > LONGEST_TAG:
                raise unreadable("malformed_file", member.name, "a tag is megabytes long. Leave out the messages")
        parser.Parse(b"", True)
    except DefusedXmlException:
        raise unreadable("malformed_file", member.name, "the XML has a DOCTYPE, which is not read. Remove it") from None
    except ExpatError as error:
        line = error.lineno
        problem = f"the XML is malformed or cut off on line {line}. Send the file as it was written"
        raise unreadable("malformed_file", member.name, problem, line=line) from None
    except (LookupError, ValueError):
        raise unreadable("malformed_file", member.name, "the XML's encoding is not known. Save it as UTF-8") from None
    return builder.top


def _parser_for(builder: "_Builder") -> XMLParserType:
    """It keeps defusedxml's guards. Python is called for elements alone, so text and comments cost next to nothing."""
    parser: XMLParserType = DefusedXMLParser(forbid_dtd=True).parser
    parser.DefaultHandlerExpand = parser.CharacterDataHandler = None
    parser.CommentHandler = parser.ProcessingInstructionHandler = None
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.ordered_attributes = False
    return parser


def _pieces(chunks: Iterator[bytes]) -> Iterator[bytes]:
    piece = bytearray(next(chunks, b"").lstrip(b" \t\r\n"))
    for chunk in chunks:
        piece += chunk
        if len(piece) >= PIECE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


class _Builder:
    def __init__(self, member: str, limits: Limits) -> None:
        self.top = Suite({})
        self._member = member
        self._limits = limits
        self._open: list[Suite | Case] = [self.top]  # for each open element, the suite or case that it lies in
        self._elements = self._cases = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, inside = tag.rpartition("}")[2], self._open[-1]
        self._elements += (ELEMENTS_PER_CASE if tag in SUITES else 1) + len(attributes) // ATTRIBUTES_PER_ELEMENT
        if self._elements > ELEMENTS_PER_CASE * self._limits.upload_results:
            self._limits.check("upload_results", self._elements, f"elements in {self._member}, at four for a result")
        if isinstance(inside, Case):
            if tag == "property":
                inside.properties[attributes.get("name", "")[:100]] = attributes.get("value", "")[:100]
            elif not tag.startswith(("system-", "properties")):
                inside.marks[tag[:100]] = attributes.get("type", "")[:200]
                inside.faults += tag in ("failure", "error")
                inside.earlier_tries += tag in RETRY_MARKS
                inside.is_gos |= tag == "failure" and attributes == {"message": "Failed", "type": ""}
                if tag == "error":
                    inside.error_message = attributes.get("message", "")[:100]
        elif tag == "testcase":
            self._cases += 1
            check_source(self._limits, "upload_results", self._cases, "results in one upload")
            inside.cases.append(inside := Case({key: attributes[key] for key in _KEPT if key in attributes}))
        elif tag in SUITES:
            inside.suites.append(inside := Suite({key: attributes[key] for key in _KEPT if key in attributes}))
        self._open.append(inside)
        if len(self._open) > self._limits.json_depth:
            self._limits.check("json_depth", len(self._open), f"levels of nesting in {self._member}")

    def end(self, tag: str) -> None:
        self._open.pop()
