// The API's page.
import { html, render, useEffect } from "./lib.js";
import { OWN_PAGE, url } from "./api.js";
import { Notices } from "./overlays.js";
import { useLive } from "./reading.js";

const root = document.documentElement;
root.classList.toggle("dark-mode", root.dataset.theme === "dark");

const requestInterceptor = (request) => Object.assign(request, { headers: { ...request.headers, ...OWN_PAGE } });

function State() {
  const { data: description, error } = useLive(url("openapi.json"), 0);
  useEffect(() => {
    // The description's own server is relative to its address, which Swagger UI is not told.
    const servers = [{ url: new URL(".", location).href.replace(/\/$/, "") }];
    if (description) SwaggerUIBundle({ spec: { ...description, servers }, dom_id: "#docs", validatorUrl: null, requestInterceptor });
  }, [description]);
  return html`<${Notices} />
    ${error?.status === 401 ? html`<p><a href="./">Sign in</a> to see the API.</p>` : !description && html`<p role="status">${error?.message ?? "Loading…"}</p>`}`;
}

render(html`<${State} />`, document.getElementById("state"));
