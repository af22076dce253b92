// Runs in every page of the browser tests. It logs the forms that a page offers, and those submitted with success.

(() => {
  const SAVE = { _addanother: "_save", _continue: "_save", "do=force": "do=save" }; // Other ways to press Save.
  const ERRORS = ".errorlist, .errornote, .bg-red-100:not([title])";
  const log = (event, form) => console.debug(JSON.stringify({ coverage: event, ...form }));

  function describe(form, button, listAction) {
    const action = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location.href);
    const name = button?.name === "do" ? `do=${button.value}` : (button?.name ?? "");
    const label = listAction ? `action=${listAction}` : (SAVE[name] ?? name);
    return { method: form.getAttribute("method") ?? "get", path: action.pathname, button: label };
  }

  function offered(form) {
    const actions = [...form.querySelectorAll("select[name=action] option")].filter((option) => option.value);
    if (form.id === "changelist-form") return actions.map((option) => describe(form, null, option.value));
    const buttons = [...document.querySelectorAll("button, input")].filter(
      (control) => control.form === form && control.type === "submit",
    );
    // Enter submits a search box. Any other form without a button has nothing to act on.
    return (buttons.length || form.method === "post" ? buttons : [null]).map((button) => describe(form, button));
  }

  if (!location.protocol.startsWith("http") || window !== top) return;
  const isStaffPage = /^\/(admin|audit)\//.test(location.pathname);

  // The form that led to this page. A test may leave before the page has loaded, so leaving reports it too.
  let submitted = sessionStorage.submittedForm;
  delete sessionStorage.submittedForm;

  function reportSubmission() {
    const status = performance.getEntriesByType("navigation")[0].responseStatus;
    if (submitted && status < 400 && !document.querySelector(ERRORS)) log("submitted", JSON.parse(submitted));
    submitted = null;
  }

  addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
    if (!isStaffPage || defaultPrevented) return;
    const listAction = form.id === "changelist-form" && form.querySelector("select[name=action]").value;
    sessionStorage.submittedForm = JSON.stringify(describe(form, submitter, listAction));
  });

  if (submitted) addEventListener("beforeunload", reportSubmission);
  addEventListener("DOMContentLoaded", () => {
    reportSubmission();
    for (const form of isStaffPage ? document.querySelectorAll("form:not([method=dialog])") : [])
      for (const found of offered(form)) log("found", found);
  });
})();
