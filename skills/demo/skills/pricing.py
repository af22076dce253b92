import time
from dataclasses import asdict
from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from skills import Context, Result, skill
from skills.demo import shop
from skills.demo.parameters import Quantity, Sku

SAMPLE_CHANNELS = [
    (gettext_lazy("Sample marketplace"), Decimal("0.97")),
    (gettext_lazy("Sample outlet"), Decimal("0.92")),
    (gettext_lazy("Sample department store"), Decimal("1.08")),
]
SECONDS_A_CHANNEL = 1.0


@skill(
    domain="pricing",
    title={"en": "Work out a price", "zh": "计算总价"},
    when="The user asks how much a product costs, or the price for several.",
    when_not="The user wants other sellers' offers compared: use compare_prices.",
    cautions="The price comes from the shop's data. More than two items get 5% off, and shipping is ¥10 an order.",
    examples=[
        "How much for 2 of JACKET-001?",
        "How much is PANTS-002?",
        "What would 4 HAT-010 cost in total?",
        "What does TENT-011 cost?",
        "What's the price of TENT-011?",
        "JACKET-001 买两件要多少钱",
        "PANTS-002 多少钱",
        "买5个 HAT-010 一共多少钱",
        "TENT-011 的价格是多少",
    ],
)
def calculate_total_price(sku_id: Sku, quantity: Quantity) -> Result:
    """Work out the total price of a quantity of a product, with discount and shipping."""
    product = shop.product(sku_id)
    quote = asdict(shop.quote(product, quantity))
    wording = _(
        "%(quantity)d × %(product)s: **¥%(total)s** "
        "(¥%(subtotal)s, less ¥%(discount)s discount, plus ¥%(shipping)s shipping)."
    )
    data = {"sku_id": sku_id, "quantity": quantity, "unit_price": product.price, **quote}
    return Result(wording % {"quantity": quantity, "product": product, **quote}, data)


@skill(
    domain="pricing",
    title={"en": "Compare prices", "zh": "比价"},
    background=True,
    when="The user wants to know where a product is cheapest, or what other sellers charge.",
    when_not="The user asks the total for a quantity here: use calculate_total_price.",
    cautions="Takes a few seconds. The channels are samples.",
    examples=[
        "Compare prices for JACKET-001",
        "Is PANTS-002 cheaper elsewhere?",
        "Where is TENT-011 cheapest?",
        "帮我给 JACKET-001 比价",
        "PANTS-002 哪个渠道最便宜",
        "对比 TENT-011 在各平台的价格",
    ],
)
def compare_prices(ctx: Context, sku_id: Sku) -> Result:
    """Compare a product's price across other sales channels."""
    product = shop.product(sku_id)
    offers = {}
    for number, (channel, factor) in enumerate(SAMPLE_CHANNELS, 1):
        ctx.progress(_("Asking %(channel)s (%(number)d of 3)") % {"channel": channel, "number": number})
        time.sleep(SECONDS_A_CHANNEL)  # Stands in for a slow request.
        offers[str(channel)] = shop.cents(product.price * factor)
    rows = sorted(offers.items(), key=lambda offer: offer[1])
    heading = _("%(product)s costs ¥%(price)s here. Elsewhere:") % {"product": product, "price": product.price}
    lines = "\n".join(f"- {name}: ¥{price}" for name, price in rows)
    return Result(f"{heading}\n\n{lines}", {"offers": [{"channel": name, "price": price} for name, price in rows]})
