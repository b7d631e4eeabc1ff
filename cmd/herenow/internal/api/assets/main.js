// @ts-check
// Shows the place at #/ID. A fragment needs no route, whatever path the page is under.

import { find } from "./dom.js";
import "./finder.js";
import { forgetButton } from "./key.js";
import { showPlace } from "./place.js";
import { restoreUser } from "./you.js";

const route = () => showPlace(/^#\/(\d+)$/.exec(location.hash)?.[1] ?? "");

window.addEventListener("hashchange", route);
find("header", HTMLElement).append(forgetButton);
restoreUser();
route();
