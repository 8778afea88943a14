"""A text file's characters."""

import gzip
import math
import zlib
from pathlib import Path

from er_core.errors import UserError

# In order of preference: bytes that happen to be valid UTF-8 are UTF-8, however odd the text looks.
_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
# Nearly any bytes decode as Windows-1252, so only there does charset-normalizer's "chaos" count.
_MOST_CHAOS = 0.3


class UnknownEncoding(UserError):  # noqa: N818
    pass


def read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    """The text, without a byte-order mark, and the name of its encoding."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path.name} is a damaged or incomplete gzip file ({error}).") from error
    if data.startswith(b"PK\x03\x04"):
        raise UserError(f"{path.name} is a zip archive. Unpack it or, if it is a workbook, name it .xlsx.")
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
        except LookupError as error:
            raise UserError(f"--encoding {encoding} is not a known encoding.") from error
        except UnicodeError as error:
            raise UserError(f"{path.name} is not in {encoding} ({error}). Check --encoding.") from error

    from charset_normalizer import from_bytes

    order = list(_ENCODING_NAMES)
    matches = from_bytes(data, cp_isolation=order, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: order.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS) or "\0" in str(match)[:8]:
        raise UnknownEncoding(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "Name its encoding with --encoding, for example --encoding cp1251."
        )
    return str(match), _ENCODING_NAMES[match.encoding]
