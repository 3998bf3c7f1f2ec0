// The budget planner: the slider, and a preview that follows every setting.

import { queryOf, refresher } from "./parts.js";

const form = document.getElementById("settings");
const budget = form.elements.budget_usd;
const slider = document.getElementById("slider");
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
let least, most, settling;

// The scale is logarithmic, so that cheap plans get as much room as dear ones.
const amountAt = (position) => least * (most / least) ** (position / slider.max);
const positionOf = (amount) => (slider.max * Math.log(amount / least)) / Math.log(most / least);

// Upwards, so that the left end still buys its task and the right end buys all.
function rounded(amount) {
  const unit = 10 ** (Math.floor(Math.log10(amount)) - 2);
  return Number((Math.ceil(amount / unit) * unit).toPrecision(3));
}

function fitSlider() {
  const ends = document.getElementById("summary").dataset;
  if (ends.least) [least, most] = [Number(ends.least), Number(ends.most)];
  slider.parentElement.hidden = !(least < most);
  if (slider.parentElement.hidden) return;
  const [left, right] = slider.parentElement.querySelectorAll("span");
  left.textContent = `${dollars.format(least)}, the cheapest task`;
  right.textContent = `${dollars.format(most)}, a full pass`;
  const amount = budget.value === "" ? most : budget.valueAsNumber;
  if (rounded(amountAt(slider.value)) !== amount) slider.value = positionOf(Math.max(amount, least));
  slider.ariaValueText = dollars.format(amount);
}

// Browsers limit how often the address may change, and a screen reader wants only the last word.
function settle() {
  history.replaceState(null, "", queryOf(form));
  document.getElementById("announcement").textContent = document.getElementById("summary").dataset.said ?? "";
}

const refresh = refresher(form, () => {
  fitSlider();
  clearTimeout(settling);
  settling = setTimeout(settle, 300);
});

document.addEventListener("input", ({ target }) => {
  if (target === slider) budget.value = rounded(amountAt(slider.value));
  if (target.form === form) refresh();
});
// The folded rows are most of an answer, so they are asked for only while they show.
function noteFold({ target }) {
  if (target.id !== "rest") return;
  form.elements.unfolded.disabled = !target.open;
  if (target.open && !target.querySelector("table")) refresh();
}
document.addEventListener("toggle", noteFold, { capture: true });
form.addEventListener("submit", (event) => {
  event.preventDefault();
  refresh();
});
document.getElementById("freeze")?.addEventListener("submit", ({ target }) => {
  target.action = `${queryOf(form)}#freeze`;
});
fitSlider();
