// @ts-check
// Forms that call the API, and show what it refuses.

/**
 * Runs submit, once at a time. Its error goes to the form's alert, and the focus to the
 * control that has the name of the error's field.
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} submit
 * @returns {void}
 */
export function onSubmit(form, submit) {
  const alert = form.querySelector("[role=alert]");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true"); // a disabled button would lose the focus
    alert?.replaceChildren();
    for (const control of form.elements) control.removeAttribute("aria-invalid");
    try {
      await submit();
    } catch (error) {
      alert?.replaceChildren(messageOf(error));
      if (error instanceof Error && "field" in error) blame(form.elements.namedItem(String(error.field)));
    }
    form.removeAttribute("aria-busy");
  });
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {unknown} control
 * @returns {void}
 */
function blame(control) {
  if (!(control instanceof HTMLElement)) return;
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-invalid", "true");
  control.focus();
}
