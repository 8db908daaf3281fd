// Opens the project, and starts what follows the state: the page, the server's answers and the keyboard.

import { ask } from "./api.js";
import { listenToKeys } from "./keys.js";
import { holdDrawing } from "./model/drawing.js";
import { isUnsaved, set, state, watch } from "./state.js";
import { followProject } from "./sync.js";
import { App } from "./ui/app.js";
import { h, render } from "./vendor/preact.js";

try {
  const { project, file, ticket, catalogue, band, picture } = await ask("open");
  set({ project, saved: project, file, ticket, catalogue, band });
  if (picture) holdDrawing(picture);
  watch(
    () => Object.values(state),
    () => render(h(App), document.body),
  );
  watch(
    () => [state.project.name, isUnsaved()],
    () => (document.title = `${isUnsaved() ? "• " : ""}${state.project.name} – roomwave`),
  );
  followProject();
  listenToKeys();
  addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
} catch (error) {
  render(h("p", { class: "fatal", role: "alert" }, error.message), document.body);
}
