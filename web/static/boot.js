// Before the first paint: the theme. On the dashboard, also a new start if one of its files did not arrive.
document.documentElement.dataset.theme =
  localStorage.getItem("critlab-theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

async function reloadOnceItAnswers() {
  const answered = await fetch("static/boot.js", { cache: "no-store", signal: AbortSignal.timeout(8000) }).then(({ ok }) => ok, () => false);
  if (answered) location.reload();
  else setTimeout(reloadOnceItAnswers, 2000);
}

addEventListener("error", ({ target }) => target.matches?.("[data-needed]") && setTimeout(reloadOnceItAnswers, 2000), true);
