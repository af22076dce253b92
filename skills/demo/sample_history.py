"""Sample traffic for the audit: healthy use of the shop, and a few skills that each have one thing wrong with them."""

import time
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Annotated, Any

from pydantic import Field

from skills import SkillError, skill

GONE = ["sample_print_label"]

SampleTurn = tuple[str, list[tuple[str, dict[str, Any]]], bool]
"""A message, the calls that it leads to, and whether it has to fall in the last four weeks."""


def declare_skills() -> None:
    def plain(name: str, description: str, **options: Any) -> None:
        skill(name=f"sample_{name}", domain="samples", description=description, **options)(lambda: "Done.")

    plain("get_gift_card_balance", "Tell how much is left on a gift card.")
    plain("check_gift_card", "Tell the balance of a gift card.", examples=["What is the balance of my gift card?"])
    plain("print_label", "Print a label.")
    plain(
        "run_svc_17",
        "SVC-17 endpoint.",
        cases=[{"message": "Can you mend a torn zip?"}, {"message": "My zip needs fixing"}],
    )
    plain("request_fax", "Send a copy by fax.")
    plain("engrave_bottle", "Engrave a name on a bottle.")

    @skill(domain="samples")
    def sample_get_points() -> None:
        """Tell a member's loyalty points."""
        raise SkillError("The loyalty system refused the request.", code="upstream_error")

    @skill(domain="samples")
    def sample_find_store(town: str) -> str:
        """Find the nearest branch."""
        time.sleep(3.1)
        return f"There is a branch in {town}."

    @skill(domain="samples")
    def sample_convert_size(size: Annotated[int, Field(ge=30, le=50)]) -> str:
        """Convert a European shoe size."""
        return f"That is a UK {size - 34}."

    @skill(domain="samples")
    def sample_list_reviews() -> list[str]:
        """List customer reviews."""
        return [f"Review {number}: kept me dry on a long, wet walk." for number in range(400)]

    @skill(domain="samples")
    def sample_find_voucher() -> list[str]:
        """Find a discount voucher."""
        return []


def conversations() -> Iterator[SampleTurn]:
    skus = ["JACKET-001", "PANTS-002", "JACKET-003", "BOOTS-006", "TENT-011", "HAT-010", "LAMP-015"]
    healthy: list[tuple[str, str, dict[str, Any]]] = [
        *((f"Is {sku} in stock?", "query_inventory", {"sku_id": sku}) for sku in skus),
        *((f"{sku} 买两件多少钱", "calculate_total_price", {"sku_id": sku, "quantity": 2}) for sku in skus[:3]),
        ("When will ORD-1002 arrive?", "track_shipment", {"order_id": "ORD-1002"}),
        ("Show my orders", "list_orders", {}),
        ("Show the details of ORD-1001", "query_order", {"order_id": "ORD-1001"}),
        ("Do you sell tents?", "search_products", {"query": "tent"}),
        ("JACKET-003 没货的话就推荐别的", "check_stock_or_suggest", {"sku_id": "JACKET-003"}),
    ]
    for number, (text, name, arguments) in enumerate(islice(cycle(healthy), 240)):
        yield text, [(name, arguments)], number % 4 > 0
    for size in ("nine", "XL", 42, "9 UK", 38):
        yield "What is the balance of my gift card?", [("sample_get_gift_card_balance", {})], True
        yield "How many loyalty points do I have?", [("sample_get_points", {})], True
        yield f"Convert shoe size {size}", [("sample_convert_size", {"size": size})], True
        yield "List the customer reviews", [("sample_list_reviews", {})], True
        yield "Find me a discount voucher", [("sample_find_voucher", {})] * 2, True
    yield "Nearest branch?", [("sample_find_store", {"town": town}) for town in ("Leeds", "York", "Hull", "Bath")], True
    yield "Engrave my name on a bottle", [("sample_engrave_bottle", {})], True
    unmet = [
        "I need a VAT invoice",
        "Can I get a VAT invoice?",
        "Please email a VAT invoice to jo@example.org",
        "VAT invoice for my company",
    ]
    for text in [*unmet, "Are you hiring staff?", "Is the shop hiring staff now?", "Hello", "Thanks!"]:
        yield text, [], True
