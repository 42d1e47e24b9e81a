// The shell: sign-in, navigation and theme.
import { html, render, useEffect, useState } from "./lib.js";
import { send, url, useAction, useLive } from "./api.js";
import { useLocation } from "./location.js";
import { App, Card, Pending, Problem, Title, Writer } from "./parts.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { StudiesPage } from "./pages/studies.js";
import { SubmitPage } from "./pages/submit.js";
import { WorkersPage } from "./pages/workers.js";
import { ComparePage, StudyPage } from "./study/page.js";

const LISTS = { studies: StudiesPage, runs: RunsPage, workers: WorkersPage, submit: SubmitPage, compare: ComparePage };
const SINGLES = { studies: StudyPage, runs: RunPage };

function useTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const [theme, setTheme] = useState(localStorage.getItem("critlab-theme") ?? system);
  document.documentElement.dataset.theme = theme;
  const other = theme === "dark" ? "light" : "dark";
  return [theme, () => (localStorage.setItem("critlab-theme", other), setTheme(other))];
}

function SignIn() {
  const { act, error } = useAction();
  function submit(event) {
    event.preventDefault();
    act(() => send("POST", "session", { token: event.target.token.value }).then(() => location.reload()));
  }
  return html`<main class="narrow">
    <${Title} text="Sign in" />
    <${Card}>
      <form class="controls" onSubmit=${submit}>
        <label class="grow"><span>Token</span><input name="token" type="password" autofocus required /></label>
        <button class="primary">Sign in</button>
      </form>
      <${Problem} error=${error} />
    <//>
  </main>`;
}

function Shell() {
  const { path, view } = useLocation();
  const [theme, flipTheme] = useTheme();
  const [signedOut, setSignedOut] = useState(false);
  const { data: session, error } = useLive(url("session"), 0);
  const methods = useLive(session?.role && url("methods"), 0).data?.items ?? [];
  useEffect(() => addEventListener("signed-out", () => setSignedOut(true)), []);
  useEffect(() => scrollTo(0, 0), [path]);
  if (!session) return html`<${Pending} error=${error} />`;
  if (signedOut || !session.role) return html`<${SignIn} />`;
  const [, section, id] = (path || "studies").match(/^([^/]*)\/?(.*)$/s);
  const pages = id ? SINGLES : LISTS;
  const Page = Object.hasOwn(pages, section) && pages[section];
  const tab = (name) =>
    html`<a href="#/${name.toLowerCase()}" aria-current=${section === name.toLowerCase() ? "page" : null}>${name}</a>`;
  const signOut = () => send("DELETE", "session").then(() => location.reload());
  return html`<${App.Provider} value=${{ role: session.role, methods, theme }}>
    <nav>
      <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="20" />critlab</a>
      ${["Studies", "Runs", "Workers"].map(tab)}<a href="docs">API</a>
      <span class="grow" />
      ${session.role === "read" && html`<span class="muted">read-only</span>`}
      <button class="quiet" onClick=${flipTheme}>${theme === "dark" ? "Light" : "Dark"}</button>
      ${session.needs_token && html`<button class="quiet" onClick=${signOut}>Sign out</button>`}
      <${Writer}><a class="button primary" href="#/submit">Submit</a><//>
    </nav>
    <main>
      ${Page ? html`<${Page} key=${path} id=${id} view=${view} />` : html`<p class="empty">There is no such page.</p>`}
    </main>
  <//>`;
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

render(html`<${Shell} />`, document.getElementById("app"));
