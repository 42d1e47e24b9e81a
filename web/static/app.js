// The shell: sign-in, navigation, theme and notices.
import { html, render, useEffect, useErrorBoundary, useRef, useState } from "./lib.js";
import { Action, failure } from "./acting.js";
import { signedOut, url } from "./api.js";
import { Fields } from "./fields.js";
import { Form, Submit, useForm } from "./form.js";
import { useKeptScroll, useLocation } from "./location.js";
import { Notices } from "./overlays.js";
import { Card, Pending, Problem, Title } from "./parts.js";
import { useLive } from "./reading.js";
import { App, Writer, managesTokens } from "./session.js";
import { forgetAll, keep, recall } from "./store.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { StudiesPage } from "./pages/studies.js";
import { TokensPage } from "./pages/tokens.js";
import { WorkersPage } from "./pages/workers.js";
import { ComparePage, StudyPage } from "./study/page.js";
import { SubmitPage } from "./submit/page.js";

const LISTS = { studies: StudiesPage, runs: RunsPage, workers: WorkersPage, submit: SubmitPage, compare: ComparePage, tokens: TokensPage };
const SINGLES = { studies: StudyPage, runs: RunPage };
const SESSION_SECONDS = 5; // so that a page with nothing live on it also notices an outage, or the session's end

function useTheme() {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  document.documentElement.dataset.theme = theme;
  const other = theme === "dark" ? "light" : "dark";
  return [theme, () => (localStorage.setItem("critlab-theme", other), setTheme(other))];
}

function SignIn() {
  const token = { label: "Token", type: "password", required: true, wide: true, attributes: { autocomplete: "current-password" } };
  const form = useForm({ name: "sign-in", fields: () => ({ token }) });
  useEffect(() => document.querySelector("input").focus(), []);
  const signIn = (values, send) => send("POST", "session", values).then(() => signedOut.set(false));
  return html`<main class="narrow">
    <${Title} text="Sign in" />
    <${Card}>
      <${Form} form=${form} onSubmit=${signIn}><${Fields} form=${form} /><${Submit} form=${form} label="Sign in" doing="Signing in…" /><//>
    <//>
  </main>`;
}

// A reload leaves nothing of the session in memory.
const signOut = (send) => send("DELETE", "session").then(() => (forgetAll(), location.reload()));

function Navigation({ section, session, theme, flipTheme }) {
  const tab = (name) =>
    html`<a href="#/${name.toLowerCase()}" aria-current=${section === name.toLowerCase() ? "page" : null}>${name}</a>`;
  const who = [session.name, session.role === "read" && "read-only"].filter(Boolean).join(", ");
  return html`<nav>
    <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="20" />critlab</a>
    ${["Studies", "Runs", "Workers", ...(managesTokens(session) ? ["Tokens"] : [])].map(tab)}<a href="docs">API</a>
    <span class="row grow end">
      ${session.needs_token && html`<span class="muted">${who}</span>`}
      <button class="quiet" onClick=${flipTheme}>${theme === "dark" ? "Light" : "Dark"}</button>
      ${session.needs_token && html`<${Action} class="quiet" label="Sign out" doing="Signing out…" work=${signOut} />`}
      <${Writer}><a class="button primary" href="#/submit">Submit</a><//>
    </span>
  </nav>`;
}

function Page({ section, id, view }) {
  const [error] = useErrorBoundary(reportError);
  const pages = id ? SINGLES : LISTS;
  if (error) return html`<${Problem} error=${{ message: `This page cannot be shown: ${error.message}` }} />`;
  if (!Object.hasOwn(pages, section)) return html`<p class="empty">There is no such page.</p>`;
  return html`<${pages[section]} id=${id} view=${view} />`;
}

function SignedIn({ session }) {
  const { path, view, entry } = useLocation();
  const [theme, flipTheme] = useTheme();
  const methods = useLive(url("methods"), 0).data?.items ?? [];
  const main = useRef();
  useKeptScroll(entry);
  useEffect(() => (failure.set(null), main.current.focus({ preventScroll: true })), [path]);
  const [, section, id] = (path || "studies").match(/^([^/]*)\/?(.*)$/s);
  return html`<${App.Provider} value=${{ session, methods, theme }}>
    <${Navigation} section=${section} session=${session} theme=${theme} flipTheme=${flipTheme} />
    <main ref=${main} tabindex="-1"><${Page} key=${path} section=${section} id=${id} view=${view} /></main>
  <//>`;
}

function Shell() {
  const { data: session, error } = useLive(url("session"), SESSION_SECONDS);
  const refused = signedOut.use();
  useEffect(() => void (session?.role && signedOut.set(false)), [session]); // as after a sign-in in another tab
  // A draft outlasts a sign-in, but only its writer's.
  const person = session?.role && !refused && session.name;
  if (person && recall("person") !== person) (recall("person") && forgetAll(), keep("person", person));
  const content = () => (refused || !session.role ? html`<${SignIn} />` : html`<${SignedIn} session=${session} />`);
  return html`<${Notices} />${session ? content() : html`<main><${Pending} error=${error} /></main>`}`;
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input:not([type=checkbox]), textarea, dialog *")) {
    event.preventDefault();
    search.focus();
  }
});

const root = document.getElementById("app");
root.replaceChildren();
render(html`<${Shell} />`, root);
