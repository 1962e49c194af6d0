# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "smolagents==1.12.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-04-10T00:00:00Z"
# ///
import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from smolagents import tool


@tool
def convert(amount: float, currency: str) -> float:
    """Convert an amount to euros.

    Args:
        amount (float): The amount of money.
        currency (str): Its three-letter currency code.
    """
    return amount * {"USD": 0.5}[currency]


print(convert.inputs)
