// History cannot be undone, so a double click must not freeze two versions or set two baselines.

const DOUBLE_CLICK_MS = 2000;
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (event.timeStamp - sentAt.get(form) < DOUBLE_CLICK_MS) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});
