// Moves the progress bar while sample history is added, and shows the audit when that has ended.

const POLL_MS = 700;
const banner = document.getElementById("sample-progress");
const bar = banner.querySelector("progress");

async function poll() {
  try {
    const response = await fetch(banner.dataset.url);
    const job = response.redirected ? { running: false } : await response.json();
    if (!job.running) return location.reload();
    if (job.total) Object.assign(bar, { max: job.total, value: job.done });
  } catch {
    // The server may be restarting. The job goes on when it is back.
  }
  setTimeout(poll, POLL_MS);
}

poll();
