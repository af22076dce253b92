import assert from "node:assert/strict";
import { test } from "node:test";
import { ticketSubject } from "../../static/js/chat/ticket.js";

const subjectOf = (claims) => ticketSubject(`header.${Buffer.from(claims).toString("base64url")}.signature`);

test("two tickets have the same subject only if they name the same customer", () => {
  assert.equal(subjectOf('{"sub":"张三???>>>","jti":"1"}'), subjectOf('{"jti":"22","sub":"张三???>>>"}'));
  assert.equal(subjectOf('{"sub":7}'), subjectOf('{"sub":"7"}'));
  assert.notEqual(subjectOf('{"sub":"张三"}'), subjectOf('{"sub":"李四"}'));
  assert.notEqual(subjectOf('{"sub":1790000000000000123}'), subjectOf('{"sub":1790000000000000124}'));
  assert.equal(ticketSubject("not a ticket"), null);
});
