{
  const card = document.currentScript.parentElement;
  const button = card.querySelector("button"), brief = card.querySelector("pre");
  button.hidden = false;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(brief.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that came over plain HTTP has no clipboard API.
      card.querySelector("details").open = true;
      getSelection().selectAllChildren(brief);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
    }
  };
}
