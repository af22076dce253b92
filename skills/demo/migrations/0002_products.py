from typing import Any

from django.db import migrations

# SKU, names, category, price, and the stock in the east, south and north.
PRODUCTS = [
    ("JACKET-001", "Shell jacket", "冲锋衣", "jackets 外套", 299, 20, 5, 0),
    ("PANTS-002", "Hiking trousers", "登山裤", "trousers pants 裤子", 199, 0, 12, 0),
    ("JACKET-003", "Down jacket", "羽绒服", "jackets 外套", 599, 0, 0, 0),
    ("JACKET-004", "Fleece jacket", "抓绒衣", "jackets 外套", 179, 14, 9, 22),
    ("PANTS-005", "Quick-dry shorts", "速干短裤", "trousers pants 裤子", 99, 30, 18, 0),
    ("BOOTS-006", "Hiking boots", "登山鞋", "shoes 鞋子", 459, 8, 3, 6),
    ("SHOES-007", "Trail runners", "越野跑鞋", "shoes 鞋子", 389, 0, 7, 4),
    ("PACK-008", "Daypack", "日用背包", "backpacks 背包", 229, 11, 0, 9),
    ("PACK-009", "Trekking backpack", "重装背包", "backpacks 背包", 699, 2, 1, 0),
    ("HAT-010", "Sun hat", "遮阳帽", "accessories 配件", 59, 40, 35, 12),
    ("TENT-011", "Dome tent", "双人帐篷", "camping 露营", 899, 4, 0, 2),
    ("SLEEP-012", "Sleeping bag", "睡袋", "camping 露营", 349, 0, 6, 10),
    ("GLOVES-013", "Thermal gloves", "保暖手套", "accessories 配件", 79, 25, 0, 31),
    ("SOCKS-014", "Merino socks", "羊毛袜", "accessories 配件", 49, 60, 44, 38),
    ("LAMP-015", "Headlamp", "头灯", "camping 露营", 129, 16, 13, 0),
]


def stock_the_shop(apps: Any, schema_editor: Any) -> None:
    products = apps.get_model("shop", "Product").objects
    for sku, english, chinese, category, price, *counts in PRODUCTS:
        product = products.create(sku=sku, english_name=english, chinese_name=chinese, category=category, price=price)
        for warehouse, quantity in zip(("east", "south", "north"), counts, strict=True):
            product.stock.create(warehouse=warehouse, quantity=quantity)


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [migrations.RunPython(stock_the_shop, migrations.RunPython.noop)]
