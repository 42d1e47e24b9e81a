// Downloads. The server makes each from the view that the page shows.
import { html } from "../lib.js";
import { Download } from "../acting.js";
import { url } from "../api.js";
import { Menu } from "../overlays.js";
import { ResetZoom } from "../plot.js";
import { optionsOf } from "./controls.js";

const EXPORTS = {
  html: "Report (HTML)",
  "latex-wide": "Table for a paper (LaTeX)",
  latex: "Table of all scores (LaTeX)",
  markdown: "Table (Markdown)",
  csv: "Table (CSV)",
  points: "Every point (CSV)",
  bundle: "Bundle for a supplement (zip)",
};

// Points are of every metric, whichever the page shows.
function address({ path, view, page }, format, more) {
  const metrics = format === "points" ? { metric: null, score: null, threshold: null } : {};
  const zooms = { zoom_curves: view["zoom.curves"], zoom_boxes: view["zoom.boxes"], zoom_influence: view["zoom.influence"] };
  const shown = { ...optionsOf(view), ...page.kept, include: page.included, hide: page.hidden.join("\n") };
  return url(`${path}/export`, { ...shown, ...zooms, ...metrics, format, ...more });
}

export const Export = (shown) =>
  html`<${Menu} label="Export">
    ${Object.entries(EXPORTS).map(
      ([format, text]) => !(format === "bundle" && (shown.view.runs || shown.page.included.length)) && html`<${Download} key=${format} label=${text} href=${address(shown, format)} />`,
    )}
  <//>`;

export const SaveFigure = ({ name, ...shown }) =>
  html`<span class="figures">
    <${ResetZoom} name=${name} />
    ${["pdf", "svg", "png"].map(
      (format) => html`<${Download} label=${format.toUpperCase()} href=${address(shown, format, { figure: name })} aria-label="Save ${name} as ${format}" />`,
    )}
  </span>`;
