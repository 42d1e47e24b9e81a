// Asks what a request would queue, once the user has stopped typing.
import { useEffect, useState } from "./lib.js";
import { send } from "./api.js";

export function usePreview(path, body) {
  const [preview, setPreview] = useState({});
  useEffect(() => {
    if (!body) return setPreview({});
    let current = true;
    const ask = () => send("POST", `${path}/preview`, body).then((data) => ({ data }), (error) => ({ error }));
    const timer = setTimeout(() => ask().then((answer) => current && setPreview(answer)), 400);
    return () => ((current = false), clearTimeout(timer));
  }, [path, JSON.stringify(body)]);
  return preview;
}
