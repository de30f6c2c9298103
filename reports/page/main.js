// Draws the recording of a run into its page.
import { timeAxis } from "./axis.js";
import { drawLagCharts } from "./chart.js";
import { html } from "./dom.js";
import { drawEvents } from "./events.js";
import { buildModel } from "./model.js";
import { drawTimeline } from "./timeline.js";

/** The views on the time axis, from the top down. */
const TIME_VIEWS = [drawTimeline, drawLagCharts];

function main() {
  const model = buildModel(JSON.parse(document.getElementById("data")?.textContent ?? ""));
  const pictures = html("section", {});
  document.getElementById("recording")?.append(pictures, html("section", {}, ...drawEvents(model)));
  let drawnWidth = 0;
  const draw = () => {
    if (pictures.clientWidth === drawnWidth || model.duration === 0) return;
    drawnWidth = pictures.clientWidth;
    const axis = timeAxis(model.duration, drawnWidth);
    pictures.replaceChildren(...TIME_VIEWS.flatMap((view) => view(model, axis)));
  };
  window.addEventListener("resize", draw);
  draw();
}

main();
