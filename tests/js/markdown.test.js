import assert from "node:assert/strict";
import { test } from "node:test";
import { marked, splitAddresses } from "../../static/js/chat/markdown-syntax.js";

const unescaped = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const html = (text) => unescaped(marked.parse(text)).trim();
const inline = (text) => html(text).replace(/^<p>|<\/p>$/g, "");
const link = (address, text = address) => `<a href="${encodeURI(address)}">${text}</a>`;

const UNCHANGED = [
  "大约3~5天，运费10~20元",
  "¥10~20 and ¥30~40",
  "好的~谢谢~",
  "~5 kg or ~6 kg, from ~/a to ~/b",
  "2*3*4",
  "2 * 3 * 4",
  "a*b*c and (a+b)*(c+d)*2",
  "x**2 + y**2, 2**3**4",
  "2*-3*.5",
  "30cm*20cm*10cm",
  "5元*3件，6元*2件",
  "¥5*3 和 3*¥6",
  "3*单价*数量",
  "体积=长*宽*高",
  "运费按长*宽*高/6000计算",
  "长*宽*高=体积",
  "总价为单价*数量*折扣",
  "（长+宽）*高*2，单价*(1-折扣)*数量",
  "张*三和李*四",
  "x**y + a**b, (a+b)**n + c**-1",
  "大约3~~5天，运费10~~20元",
  "3天~~5天，10元~~20元",
  "好的~~谢谢~~",
  "138****5678 和 139****1234",
  "$a_1 + b_2$",
  "设$a_{1} + b_{2}$和$x^*$、$y^*$",
  String.raw`$\{a\}_i \, \{b\}_j$`,
  String.raw`\(x\) and \(a_{1} * b_{2}\)`,
  String.raw`so \[ \frac{a}{b} \\ c \] holds`,
  String.raw`so $$ {a}_1 \\ {b}_2 $$ holds`,
  "$5 and $10, or 5$ and 10$",
  "snake_case_name",
  "^_^ 好 ^_^ -_- -_-",
  String.raw`在C:\Users\_a\*.txt里`,
  "see __init__.py and __len__()",
  "2024. 年度",
  "[注意]: 周末不发货",
];
for (const text of UNCHANGED) test(`${text} is shown as written`, () => assert.equal(inline(text), text));

const FORMATTED = [
  ["**注意：**周末不发货", "<strong>注意：</strong>周末不发货"],
  ["请看**“退货政策”**一节", "请看<strong>“退货政策”</strong>一节"],
  ["总价**¥862.15**元，*（含税）*的", "总价<strong>¥862.15</strong>元，<em>（含税）</em>的"],
  ["**订单号：**ORD-1001", "<strong>订单号：</strong>ORD-1001"],
  ["**数量：**3件，**折扣（%）**5", "<strong>数量：</strong>3件，<strong>折扣（%）</strong>5"],
  ["*重点*内容，**长*宽*高**", "<em>重点</em>内容，<strong>长*宽*高</strong>"],
  ["USD**20** off, un**believ**able", "USD<strong>20</strong> off, un<strong>believ</strong>able"],
  ["**总计： **20元，**Tax: **2", "<strong>总计： </strong>20元，<strong>Tax: </strong>2"],
  ["**2**x**3**", "<strong>2</strong>x<strong>3</strong>"],
  ["x**2 和 **注意**", "x**2 和 <strong>注意</strong>"],
  ["原价~~100~~80元", "原价<del>100</del>80元"],
  [
    "It is $5 ([terms](https://a.example/x)) or 5$ each",
    `It is $5 (${link("https://a.example/x", "terms")}) or 5$ each`,
  ],
  ["https://a.example/?id=7查看", `${link("https://a.example/?id=7")}查看`],
  ["***注意！***请看", "<em><strong>注意！</strong></em>请看"],
  ["原价~~¥100。~~现价3~5折", "原价<del>¥100。</del>现价3~5折"],
  ["~~10~20~~ now", "<del>10~20</del> now"],
  ["**3~5天**和**10~20元**", "<strong>3~5天</strong>和<strong>10~20元</strong>"],
  [
    "**$5** and *$10*, **5$** or **6$**",
    "<strong>$5</strong> and <em>$10</em>, <strong>5$</strong> or <strong>6$</strong>",
  ],
  ["$5 is *cheap*, $6 isn't", "$5 is <em>cheap</em>, $6 isn't"],
  ["*so 2*3 is $x^*$* and **2*3*4**", "<em>so 2*3 is $x^*$</em> and <strong>2*3*4</strong>"],
  ["`$a` *b* `c$` `2*3`", "<code>$a</code> <em>b</em> <code>c$</code> <code>2*3</code>"],
  ["_a_ __b__ \\*c\\*", "<em>a</em> <strong>b</strong> *c*"],
  ["见[政策](https://a.example/p)。", `见${link("https://a.example/p", "政策")}。`],
  ["见**[政策](https://a.example)**了解", `见<strong>${link("https://a.example", "政策")}</strong>了解`],
  ["见**https://a.example/p**。", `见<strong>${link("https://a.example/p")}</strong>。`],
  ["访问https://a.example/p查看详情", `访问${link("https://a.example/p")}查看详情`],
  ["https://a.example/wiki/冲锋衣。", `${link("https://a.example/wiki/冲锋衣")}。`],
  ["https://a.example/?a=$x$_y_ b", `${link("https://a.example/?a=$x$_y")}_ b`],
  ["见www.a.example，或", `见${link("http://www.a.example", "www.a.example")}，或`],
  ["发到help@a.example。", `发到${link("mailto:help@a.example", "help@a.example")}。`],
  ["[a][1]\n\n[1]: https://a.example", link("https://a.example", "a")],
];
for (const [text, wanted] of FORMATTED) test(`${text} is formatted`, () => assert.equal(inline(text), wanted));

test("Chinese that completes a name stays in its address", () => {
  for (const path of ["wiki/T恤", "wiki/iPhone手机", "item/3D打印", "s?q=iPhone手机", "s?q=iPhone15+Pro手机壳"])
    assert.equal(inline(`https://a.example/${path}。`), `${link(`https://a.example/${path}`)}。`);
});

test("a bare address ends at any Chinese punctuation", () => {
  for (const mark of "，。、；：！？）》」』】”’…—")
    assert.equal(inline(`见https://a.example/p?q=1${mark}好`), `见${link("https://a.example/p?q=1")}${mark}好`);
});

test("a formula on lines of its own is no heading or list", () => {
  for (const formula of ["$$\na_{1}\n=\nb_{2}\n- c\n$$", "\\[\nx\n\n+ y\n\\]"])
    assert.equal(html(`So:\n${formula}\nDone.`), `<p>So:</p>\n<p class="formula">${formula}</p><p>Done.</p>`);
});

test("HTML stays text, also in a formula, and an image is only a link", () => {
  assert.doesNotMatch(marked.parse("<b>a</b> $<i>$ ![<u>](x)\n\n$$\n<img>\n$$"), /<(b|i|u|img)\b/);
});

test("no prefix of a streaming reply loses a digit", () => {
  const reply = UNCHANGED.join("，");
  const digits = (text) => text.replace(/\D/g, "");
  for (let end = 0; end <= reply.length; end++)
    assert.equal(digits(html(reply.slice(0, end))), digits(reply.slice(0, end)));
});

test("a bar in a table's formula or code doesn't end its cell, and one between prices does", () => {
  const cells = html("|a|b|\n|-|-|\n|$|x|$|`p|q`|\n|$5|6$|\n\nEnd").match(/(?<=<td>).*(?=<\/td>)|<p>.*/g);
  assert.deepEqual(cells, ["$|x|$", "<code>p|q</code>", "$5", "6$", "<p>End</p>"]);
});

test("only the web addresses of plain text become links", () => {
  const text = "*见*https://a.example/label?id=7。(http://b.example/x). javascript:alert(1)";
  const pieces = splitAddresses(text);
  assert.equal(pieces.map((piece) => piece.text).join(""), text);
  assert.deepEqual(
    pieces.flatMap(({ href }) => href ?? []),
    ["https://a.example/label?id=7", "http://b.example/x"],
  );
});
