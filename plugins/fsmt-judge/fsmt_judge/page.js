"use strict";
const element = (id) => document.getElementById(id);
const questions = [...document.querySelectorAll("fieldset")];
const parts = [...document.querySelectorAll("section")];
// Local files may share one store, so the name is that of this sheet's first row.
const store = `fsmt-judge ${questions[0].id}`;
// Kept apart from the inputs, since a slider has a value before anyone has touched it.
const answers = new Map();
let unsaved = false;

function asCsv() {
  const rows = questions.map(({ id }) => `${id},${answers.get(id) ?? ""}`);
  return ["id,response", ...rows, ""].join("\r\n");
}

function record(question, value) {
  answers.set(question.id, value);
  question.classList.add("answered");
}

function restore(csv) {
  let count = 0;
  for (const [, id, value] of csv.matchAll(/^(q\w+)[,;\t](\w+)\s*$/gm)) {
    const inputs = [...(element(id)?.querySelectorAll("input") ?? [])];
    if (inputs[0]?.type === "range") inputs[0].value = value;
    const input = inputs.find((one) => one.value === value);
    if (input) {
      input.checked = true;
      record(element(id), value);
      count += 1;
    }
  }
  return count;
}

function update(message) {
  element("progress").textContent = `${answers.size} of ${questions.length} answered`;
  element("skipped").disabled = answers.size === questions.length;
  element("message").textContent = message;
}

function remember(message = "") {
  unsaved = true;
  try {
    localStorage.setItem(store, asCsv());
  } catch {
    message ||= "This browser does not keep answers. Save them before you close the page.";
  }
  update(message);
}

function show(part) {
  for (const other of parts) other.hidden = other !== part;
}

function goToFirstUnanswered() {
  const question = questions.find(({ id }) => !answers.has(id));
  if (!question) return;
  show(question.closest("section"));
  question.querySelector("input").focus();
  question.scrollIntoView();
}

// A slider that is clicked where it already stands sends no input event.
for (const kind of ["input", "click"]) {
  document.querySelector("main").addEventListener(kind, ({ target }) => {
    if (!target.matches("input")) return;
    record(target.closest("fieldset"), target.value);
    remember();
  });
}

for (const button of document.querySelectorAll("[data-part]")) {
  button.onclick = () => {
    const part = parts[button.dataset.part];
    show(part);
    part.querySelector("h2").focus();
    scrollTo(0, 0);
  };
}

element("skipped").onclick = goToFirstUnanswered;
element("load").onclick = () => element("file").click();

element("file").onchange = async ({ target }) => {
  if (!target.files.length) return;
  const count = restore(await target.files[0].text());
  target.value = "";
  if (count) remember(`Loaded ${count} answers.`);
  else update("That file holds no answers that were saved from this page.");
};

element("save").onclick = () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([asCsv()], { type: "text/csv" }));
  link.download = `${document.body.dataset.rater}.answers.csv`;
  link.click();
  unsaved = false;
  const left = questions.length - answers.size;
  update(`Saved as ${link.download}` + (left ? `, with ${left} unanswered.` : ". Thank you."));
};

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

try {
  if (restore(localStorage.getItem(store) ?? "")) goToFirstUnanswered();
} catch {
  // Storage is forbidden, which the first answer will tell the rater.
}
update("");
