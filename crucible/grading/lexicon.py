"""The English words that can appear in an answer: units, number words and function names."""

import re
import string
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    """A unit of measure. Multiplying by `factor` converts a value to the base unit of its `dimension`."""

    dimension: str
    factor: Fraction = Fraction(1)


_UNIT_FACTORS = {
    "length": {
        "mm millimeter millimetre": "0.001",
        "cm centimeter centimetre": "0.01",
        "m meter metre": "1",
        "km kilometer kilometre": "1000",
        "in inch inches": "0.0254",
        "ft foot feet": "0.3048",
        "yd yard": "0.9144",
        "mi mile": "1609.344",
    },
    "mass": {
        "mg milligram": "0.001",
        "g gram": "1",
        "kg kilogram": "1000",
        "oz ounce": "28.349523125",
        "lb pound": "453.59237",
    },
    "volume": {"ml milliliter millilitre": "0.001", "l liter litre": "1", "gal gallon": "3.785411784"},
    "time": {"s sec second": "1", "min minute": "60", "h hr hour": "3600", "day": "86400", "week": "604800"},
    "energy": {"joule": "1", "kj kilojoule": "1000"},
    "power": {"watt": "1", "kw kilowatt": "1000"},
    "frequency": {"hz hertz": "1", "khz kilohertz": "1000", "mhz megahertz": "1000000"},
    "amount": {"mmol millimole": "0.001", "mol mole": "1"},
    "calendar": {"month": "1", "yr year": "12"},
    "money": {"cent": "0.01", "dollar": "1"},
    "degree": {"deg degree": "1"},
    "percent": {"percent": "1"},
}
UNITS = {
    spelling: Unit(dimension, Fraction(factor))
    for dimension, factors in _UNIT_FACTORS.items()
    for names, factor in factors.items()
    for name in names.split()
    for spelling in ([name, name + "s"] if len(name) > 1 else [name])
}
DEGREE, PERCENT, DOLLAR = UNITS["degree"], UNITS["percent"], UNITS["dollar"]

SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_NUMBERS_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: index for index, word in enumerate(_NUMBERS_BELOW_TWENTY.split())}
NUMBER_WORDS |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
NUMBER_WORDS |= {
    tens + separator + ones: NUMBER_WORDS[tens] + NUMBER_WORDS[ones]
    for tens in _TENS.split()
    for ones in _NUMBERS_BELOW_TWENTY.split()[1:10]
    for separator in "- "
}
_TENS_PATTERN, _BELOW_TWENTY_PATTERN = "|".join(_TENS.split()), "|".join(_NUMBERS_BELOW_TWENTY.split())
_DIGIT_PATTERN = "|".join(_NUMBERS_BELOW_TWENTY.split()[1:10])
NUMBER_WORD = re.compile(
    rf"\b(?:(?:{_TENS_PATTERN})(?:[- ](?:{_DIGIT_PATTERN}))?|{_BELOW_TWENTY_PATTERN})\b(?!-)", re.I
)

_TRIGONOMETRY = {"sin", "cos", "tan", "cot", "sec", "csc"}
COMMANDS = (
    _TRIGONOMETRY
    | {"arc" + name for name in _TRIGONOMETRY}
    | {"sinh", "cosh", "tanh", "exp", "log", "ln", "lg", "sqrt", "pi", "infty"}
)
"""Commands that are often typed without their backslash."""

_SHORT_WORDS = {"no", "or", "is", "to", "of", "if", "it", "he", "we", "so", "be", "on", "st", "nd", "rd", "th"}


def is_word(letters: str) -> bool:
    """Whether `letters` is an English word, and not a product of variables such as `xy` or `abc`."""
    letters = letters.lower()
    if letters in _SHORT_WORDS or (len(letters) > 1 and letters in UNITS):
        return True
    is_consecutive = "".join(sorted(letters)) in string.ascii_lowercase
    return len(letters) > 2 and not is_consecutive and any(vowel in letters for vowel in "aeiouy")
