// The line under a skill's title in the "/" list.

const isChinese = (text) => /\p{sc=Han}/u.test(text);

// A description is written for the model, in one language. If a skill's title is Chinese and its description isn't,
// the hint is made of what has been translated: its domain's title and those of its parameters.
export function skillHint(skill, domainTitle = "") {
  if (!isChinese(skill.label) || isChinese(skill.description)) return skill.description;
  const rules = Object.values(skill.parameters.properties ?? {});
  const titles = rules.map((rule) => [...Object.values(rule["x-titles"] ?? {}), rule.title ?? ""].find(isChinese));
  return [...new Set([domainTitle, titles.filter(Boolean).join("、")])].filter(isChinese).join(" · ");
}
