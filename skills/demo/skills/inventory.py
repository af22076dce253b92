from collections.abc import Sequence
from typing import Annotated, Literal

import regex
import Stemmer
from django.db.models import Sum
from django.utils.translation import gettext as _
from pydantic import Field

from skills import Param, Result, skill
from skills.demo import shop
from skills.demo.models import Product
from skills.demo.parameters import Sku

WAREHOUSES = {
    "east": {"en": "East", "zh": ["华东仓", "华东"]},
    "south": {"en": "South", "zh": ["华南仓", "华南"]},
    "north": {"en": "North", "zh": ["华北仓", "华北"]},
}


def _product_list(heading: str, products: Sequence[Product]) -> Result:
    lines = "\n".join(f"- {product}: ¥{product.price}" for product in products)
    rows = [{"sku_id": product.sku, "name": product.name, "price": product.price} for product in products]
    return Result(f"{heading}\n\n{lines}", {"products": rows})


def _keywords(text: str) -> set[str]:
    """The stems of English words, so that "batteries" is "battery", and pairs of Chinese characters."""
    words = Stemmer.Stemmer("english").stemWords(regex.findall(r"[a-z]{3,}|\d{3}", text.lower()))
    return {*words, *regex.findall(r"\p{Han}{2}", text, overlapped=True)}


def _relevance(query: str, product: Product) -> float:
    """How many words a query shares with a product, or half of one if it only ends the product's name."""
    names = (product.english_name, product.chinese_name)
    shared = _keywords(query) & _keywords(" ".join([product.sku, *names, product.category]))
    # A name ends in what the thing is: 袜子 are 羊毛袜, and a lamp is a headlamp.
    kind = regex.sub(r"s$|[子儿]$", "", query.lower().strip())
    is_its_kind = (len(kind) > 3 or not kind.isascii()) and any(
        name.lower().removesuffix("s").endswith(kind) for name in names
    )
    return len(shared) or 0.5 * is_its_kind


@skill(
    domain="inventory",
    title={"en": "Search products", "zh": "搜索商品"},
    when="The user wants to see what the shop sells, or names a product without its SKU.",
    when_not="The user asks how many are in stock: use query_inventory.",
    examples=[
        "Do you sell tents?",
        "Show me your gloves",
        "I'm looking for a sleeping bag",
        "Search for boots",
        "你们卖帐篷吗",
        "帮我找一下手套",
        "搜索睡袋",
        "有哪些登山鞋可以选",
    ],
)
def search_products(
    query: Annotated[
        str,
        Field(
            description="A product's name or kind, in English or Chinese.",
            max_length=200,
            examples=["tent", "gloves", "sleeping bag", "boots", "帐篷", "手套", "睡袋", "登山鞋"],
        ),
        Param(title={"en": "Search for", "zh": "关键词"}),
    ],
) -> Result:
    """Find products by name or kind, with their SKUs and prices."""
    scores = {product: _relevance(query, product) for product in Product.objects.all()}
    best = [product for product, score in scores.items() if score and score == max(scores.values())]
    if not best:
        return Result(_("No product matches “%(query)s”.") % {"query": query}, {"products": []})
    return _product_list(_("These match:"), best)


@skill(
    domain="inventory",
    title={"en": "Check stock", "zh": "查询库存"},
    priority=1,
    when="The user asks whether a product is in stock, available or sold out, or how many are left.",
    when_not="The user asks when an order will arrive: use track_shipment. "
    "The user asks the price: use calculate_total_price.",
    cautions="Doesn't count stock that is on its way to a warehouse.",
    examples=[
        "Is JACKET-001 in stock?",
        "How many PANTS-002 are left?",
        "Any HAT-010 left in the south warehouse?",
        "Is TENT-011 still available?",
        "Do you have any tents left?",
        "JACKET-001 有货吗",
        "PANTS-002 还有货吗",
        "HAT-010 库存还剩多少",
        "华东仓还有 TENT-011 现货吗",
    ],
)
def query_inventory(
    sku_id: Sku,
    warehouse: Annotated[
        Literal["east", "south", "north"] | None,
        Field(description="One warehouse. Leave it out for all."),
        Param(title={"en": "Warehouse", "zh": "仓库"}, labels=WAREHOUSES),
    ] = None,
) -> Result:
    """Look up how many of a product are in stock in each warehouse."""
    product = shop.product(sku_id)
    counts = [stock for stock in product.stock.all() if warehouse in (None, stock.warehouse)]
    total = sum(stock.quantity for stock in counts)
    heading = _("%(product)s: %(total)d in stock.") if total else _("%(product)s is out of stock.")
    lines = "\n".join(f"- {stock.get_warehouse_display()}: {stock.quantity}" for stock in counts)
    data = {
        "sku_id": sku_id,
        "name": product.name,
        "total": total,
        "warehouses": {s.warehouse: s.quantity for s in counts},
    }
    return Result(f"{heading % {'product': product, 'total': total}}\n\n{lines}", data)


@skill(
    domain="inventory",
    title={"en": "Find similar products", "zh": "查找相似商品"},
    when="The user wants an alternative to a product, or something like it.",
    when_not="The user asks how many are left: use query_inventory.",
    examples=[
        "Anything similar to JACKET-003?",
        "What is an alternative to PANTS-002?",
        "Show me products like HAT-010",
        "有没有和 JACKET-003 类似的",
        "推荐 PANTS-002 的替代品",
        "HAT-010 有相似的款式吗",
    ],
)
def query_similar_product(sku_id: Sku) -> Result:
    """List products of the same kind that are in stock."""
    product = shop.product(sku_id)
    others = Product.objects.filter(category=product.category).exclude(sku=sku_id).alias(left=Sum("stock__quantity"))
    if similar := list(others.filter(left__gt=0).order_by("sku")):
        return _product_list(_("Similar to %(product)s, and in stock:") % {"product": product}, similar)
    return Result(_("Nothing similar to %(product)s is in stock.") % {"product": product}, {"products": []})
