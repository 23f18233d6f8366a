"""Python's values and names as SQL, so that text from elsewhere stays text in a predicate."""

import datetime
import math
import numbers
from decimal import Decimal

Value = bool | int | float | Decimal | str | bytes | datetime.date | datetime.time | None
# Those that derive from no type above, and whose item() is exact. A datetime64's can be an int.
_NUMPY_SCALARS = ("bool", "bool_", "float16", "float32")


def name(column: str) -> str:
    """A column's name, quoted."""
    return "`" + column.replace("`", "``") + "`"


def literal(value: Value) -> str:
    """A value as a literal: f"name = {literal(text)}". A datetime with no zone is in UTC."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case str():
            escaped = value.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000")
            return f"'{escaped}'"
        case bytes():
            return f"X'{value.hex()}'"
        case float() | Decimal() if math.isnan(value):
            return "NaN"
        case float() if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        case float():
            text = float.__repr__(value)
            return text if "e" in text else text + "e0"  # a double, and not a decimal
        case Decimal():
            return f"{value:f}"
        case datetime.datetime():
            return f"TIMESTAMP '{value.isoformat(' ')}'"
        case datetime.date():
            return f"DATE '{value.isoformat()}'"
        case datetime.time():
            return f"TIME '{value.isoformat()}'"
        case int() | numbers.Integral():
            return str(int(value))
        case _ if type(value).__module__ == "numpy" and type(value).__name__ in _NUMPY_SCALARS:
            return literal(value.item())
    raise TypeError(f"a {type(value).__name__} has no SQL literal")
