// Transcripts are stored compressed and unpacked when opened, so that a page with thousands loads at once.
async function unpack(attempt) {
  const packed = attempt.querySelector("script");
  if (!packed) return;
  packed.remove();
  const bytes = Uint8Array.from(atob(packed.textContent), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  for (const [kind, title, text] of await new Response(stream).json()) {
    const block = document.createElement("pre");
    block.className = kind;
    block.dataset.title = title;
    block.textContent = text;
    attempt.lastElementChild.before(block);
  }
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

document.addEventListener("toggle", (event) => event.target.open && unpack(event.target), true);
window.addEventListener("hashchange", openTarget);
openTarget();
