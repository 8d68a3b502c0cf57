// What the page shows is in its address, so that it can be linked to and gone back from.

const part = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

export const chosenQueue = () => part("queue");

export const chosenHost = () => part("vhost");

/** A query string of the fields that are set. */
export const encode = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null));

export const linkTo = (queue, vhost = chosenHost()) => `#${encode({ vhost, queue })}`;

/** Asks for new figures at once. */
export const refresh = () => dispatchEvent(new Event("refresh"));
