// Requests to the server. Its answers are laid out by viewer/wire.py.

const ARRAYS = { float32: Float32Array, float64: Float64Array, int32: Int32Array, uint8: Uint8Array };

/** Post a JSON value or a file. A refusal is thrown, with the server's sentence and its `status`. */
export async function ask(name, body = {}) {
  const isFile = body instanceof Blob;
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "content-type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error(
      "The server does not answer. Start roomwave view again on the same port; this page keeps your work.",
    );
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return unpack(await response.arrayBuffer());
}

function unpack(buffer) {
  const textBytes = new DataView(buffer).getUint32(0, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, 8, textBytes));
  return JSON.parse(text, (_, value) =>
    value?.$array ? new ARRAYS[value.$array](buffer, 8 + textBytes + value.offset, value.length) : value,
  );
}

/** A function that starts `work`. Calls that come while it runs make it run once more, so no queue builds up. */
export function lane(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
