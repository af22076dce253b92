"""Parameters that several of the shop's skills take."""

from typing import Annotated

from pydantic import Field

from skills import Lookup, Param

Sku = Annotated[
    str,
    Field(description="The product's SKU.", pattern=r"^[A-Z]{3,10}-\d{3}$", examples=["JACKET-001"]),
    Param(title={"en": "Product", "zh": "商品"}, lookup="search_products"),
]
OrderId = Annotated[
    str,
    Field(description="The order's number.", pattern=r"^ORD-\d{4,8}$", examples=["ORD-1001"]),
    Param(
        title={"en": "Order", "zh": "订单"}, lookup=Lookup("list_orders", label="join(' · ', [order_id, items, state])")
    ),
]
Quantity = Annotated[
    int,
    Field(description="How many.", ge=1, le=999, examples=[2]),
    Param(title={"en": "Quantity", "zh": "数量"}, assumed=1),
]
