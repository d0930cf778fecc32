// Building the page. Strings only ever become text nodes, so nobody's words can become markup.

export const $ = (selector) => document.querySelector(selector);

/** `make("p.quiet", "words", child)`. Children that are false, null or empty are left out. */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

export function button(kind, onclick, ...children) {
  return Object.assign(make(kind, ...children), { type: "button", onclick });
}

/** Show the text in an element, with `commands` set as code, or hide the element if there is none. */
export function say(element, text) {
  const holder = element.querySelector("span") ?? element;
  element.hidden = !text;
  if (holder.textContent === text.replaceAll("`", "")) return; // a screen reader would repeat it
  holder.replaceChildren(...text.split("`").map((part, index) => (index % 2 ? make("code", part) : part)));
}

/** A cleared context whose units are CSS pixels, sharp on any screen. */
export function brush(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

const style = getComputedStyle(document.documentElement);
const colours = {};
export const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
export const spaced = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const fixed = (number, digits) =>
  (Math.abs(number) < 0.5 / 10 ** digits ? 0 : (number ?? NaN)).toFixed(digits);
