export { h, render } from "preact";
export { useLayoutEffect, useRef } from "preact/hooks";
