// What any part of the page may ask of `main.js`.

/** Ask the server again, and then draw. */
export const lookAgain = () => dispatchEvent(new Event("look-again"));

/** Draw what is known already. */
export const redraw = () => dispatchEvent(new Event("redraw"));
