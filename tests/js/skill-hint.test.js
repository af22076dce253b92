import assert from "node:assert/strict";
import { test } from "node:test";
import { skillHint } from "../../static/js/chat/skill-hint.js";

const properties = { order: { "x-titles": { en: "Order", zh: "订单号" } }, why: { title: "原因" }, note: {} };
const skill = (label, description) => ({ label, description, parameters: { properties } });

test("a description in the title's language is the hint", () => {
  assert.equal(skillHint(skill("Cancel", "Cancel an order."), "Orders"), "Cancel an order.");
  assert.equal(skillHint(skill("取消订单", "取消并退款。"), "订单"), "取消并退款。");
});

test("a Chinese title gets no English under it", () => {
  assert.equal(skillHint(skill("取消订单", "Cancel an order."), "订单"), "订单 · 订单号、原因");
  assert.equal(skillHint(skill("取消订单", "Cancel an order."), "General"), "订单号、原因");
});
