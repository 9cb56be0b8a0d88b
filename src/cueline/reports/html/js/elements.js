// The page's data, and small helpers that build elements. Strings only ever become text nodes, so nothing an agent
// says is markup. The data leaves out a field that is empty.

const byId = (id) => document.getElementById(id);
const embedded = (id) => JSON.parse(byId(id).textContent);
const { rows, columns, opened, images } = embedded("data");
const contentOf = (row) => embedded(`row-${row.position}`);
rows.forEach((row, position) => Object.assign(row, { position }));

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function labelled(node, label) {
  node.setAttribute("role", "img");
  node.setAttribute("aria-label", label);
  node.title = label;
  return node;
}

function button(className, onClick, ...children) {
  return Object.assign(el("button", className, children), { type: "button", onclick: onClick });
}

const sign = (outcome) => labelled(el("span", "mark"), outcome);
const dotted = (facts) => facts?.length > 0 && el("span", "subtle", facts.join(" · "));
// Search marks its hits in these two kinds of element only.
const searched = (tag, className, ...children) => el(tag, `${className} searched`, children);
const place = (text) => el("span", "subtle place", text);
