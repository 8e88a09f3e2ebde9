"""Finds a page's encoding in a browser's order: BOM, header, `<meta>`, and then the bytes."""

import codecs
import re

_BOMS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_META = re.compile(
    rb"<(?:meta|\?xml)[^<>]{0,300}?(?:charset|encoding)\s*=\s*[\"']?\s*([\w:.-]+)", re.I
)
_SCANNED = 8192

# Pages use more characters than their label admits, so each label means its largest relative.
_LABELS = {
    "utf-8": "utf8 unicode-1-1-utf-8",
    "gb18030": "gb2312 gb_2312 gb_2312-80 gbk x-gbk chinese csgb2312",
    "big5hkscs": "big5 big5-hkscs cn-big5 x-x-big5",
    "cp932": "shift_jis shift-jis sjis x-sjis ms_kanji windows-31j",
    "euc-jp": "x-euc-jp",
    "iso-2022-jp": "csiso2022jp",
    "cp949": "euc-kr ks_c_5601-1987 windows-949",
    "windows-1252": "iso-8859-1 iso8859-1 latin1 ascii us-ascii cp1252",
    "windows-1254": "iso-8859-9",
    "cp874": "tis-620 windows-874 iso-8859-11",
    "koi8-r": "koi8",
    "koi8-u": "koi8-ru",
    **{f"windows-125{digit}": f"cp125{digit}" for digit in "0135678"},
    **{f"iso-8859-{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)},
}
_CODECS = {label: codec for codec, labels in _LABELS.items() for label in (codec, *labels.split())}


def decode(body: bytes, declared: str | None) -> tuple[str, str]:
    """The text, and the encoding in which its links' queries are to be sent."""
    for mark, codec in _BOMS.items():
        if body.startswith(mark):
            return body.decode(codec, "replace"), "utf-8"
    in_page = (label.decode() for label in _META.findall(body[:_SCANNED]))
    for label in (declared or "", *in_page):
        if known := _CODECS.get(label.lower()):
            return body.decode(known, "replace"), known
    try:
        return body.decode(), "utf-8"
    except UnicodeDecodeError:
        return body.decode("windows-1252", "replace"), "windows-1252"
