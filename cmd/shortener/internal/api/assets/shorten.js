// @ts-check
// The form that shortens, and the link that it made last.

import { find, html, show } from "./dom.js";
import { onSubmit } from "./form.js";
import { createLink, watchLinks } from "./links.js";
import { optionFields, readSettings, readText, verbatim } from "./settings.js";
import { actions, summary } from "./summary.js";

const form = find("shorten", HTMLFormElement);
let shownCode = "";

const [title, ...others] = optionFields({});
show("options", title, html("label", {}, "Alias (admins only)", html("input", { name: "alias", placeholder: "spring-sale", ...verbatim })), ...others);

onSubmit(form, async () => {
  show("result").hidden = true; // beside an error, the last link would pass for the new one
  shownCode = "";
  await createLink({ ...readSettings(form), alias: readText(form, "alias") });
  form.reset();
  find("result", HTMLElement).querySelector("button")?.focus(); // so that Enter copies
});

watchLinks((change, link) => {
  if (change !== "created" && link.code !== shownCode) return;
  shownCode = link.code;
  show("result", summary(link), actions(link, "copy", "qr")).hidden = change === "deleted";
});
