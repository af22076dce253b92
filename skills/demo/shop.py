"""The shop's own rules, which its skills share."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills import Context, SkillError
from skills.demo.models import Order, Product

SHIPPING = Decimal("10.00")
DISCOUNT = Decimal("0.05")
DISCOUNT_ABOVE = 2
RETURN_DAYS = 30

SAMPLE_ORDERS = [
    ("ORD-1001", "JACKET-001", 3, Order.Status.PAID, None),
    ("ORD-1002", "PANTS-002", 1, Order.Status.IN_TRANSIT, 2),
    ("ORD-1003", "BOOTS-006", 1, Order.Status.DELIVERED, -3),
    ("ORD-1004", "PACK-008", 1, Order.Status.DELIVERED, -45),
]


@dataclass(frozen=True)
class Quote:
    subtotal: Decimal
    discount: Decimal
    shipping: Decimal
    total: Decimal


def cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def quote(product: Product, quantity: int) -> Quote:
    subtotal = product.price * quantity
    discount = cents(subtotal * DISCOUNT if quantity > DISCOUNT_ABOVE else Decimal(0))
    return Quote(subtotal, discount, SHIPPING, subtotal - discount + SHIPPING)


def product(sku: str) -> Product:
    try:
        return Product.objects.get(sku=sku)
    except Product.DoesNotExist:
        raise SkillError(_("No product has the SKU %(sku)s.") % {"sku": sku}, code="not_found") from None


def orders(ctx: Context) -> QuerySet[Order]:
    """The user's own, and nobody else's. Each user gets the sample orders the first time that they look."""
    own = Order.objects.filter(user=ctx.user).select_related("product")
    if not own.exists():
        samples = [
            Order(
                user=ctx.user,
                number=number,
                product_id=sku,
                quantity=quantity,
                total=quote(product(sku), quantity).total,
                status=status,
                arrival=None if days is None else ctx.now.date() + timedelta(days=days),
            )
            for number, sku, quantity, status, days in SAMPLE_ORDERS
        ]
        Order.objects.bulk_create(samples, ignore_conflicts=True)
    return own


def order(ctx: Context, number: str) -> Order:
    try:
        return orders(ctx).get(number=number)
    except Order.DoesNotExist:
        raise SkillError(_("You have no order %(order)s.") % {"order": number}, code="not_found") from None
