// Runs before the first paint. The admin's theme keeps its choice under the same key, so the two agree.
try {
  const theme = JSON.parse(localStorage.getItem("adminTheme"));
  if (theme) document.documentElement.dataset.theme = theme;
} catch {
  // Storage is blocked: follow the system.
}
