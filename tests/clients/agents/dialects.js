/** The least of each model API that its agent accepts. */

/** @import { Dialect, Event } from "./model.js" */

/** @type {Dialect} */
export const anthropicMessages = {
  path: /^\/v1\/messages(\?|$)/,
  call: (id, { name, input }, tokens) =>
    message(id, tokens, "tool_use", [
      { type: "tool_use", id, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ]),
  say: (id, text) =>
    message(id, 1, "end_turn", [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ]),
};

/**
 * @param {string} id
 * @param {number} tokens
 * @param {string} reason
 * @param {[object, object]} content An empty block, and what fills it.
 * @returns {Event[]}
 */
function message(id, tokens, reason, [block, delta]) {
  const usage = { input_tokens: tokens, output_tokens: 1 };
  const start = { id, type: "message", role: "assistant", model: "scripted", content: [], usage };
  return [
    { type: "message_start", message: start },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: reason }, usage },
    { type: "message_stop" },
  ];
}

/** @type {Dialect} */
export const openaiResponses = {
  path: /^\/v1\/responses$/,
  call: (id, { input, ...tool }, tokens) => {
    const call =
      typeof input === "string"
        ? { type: "custom_tool_call", input }
        : { type: "function_call", arguments: JSON.stringify(input) };
    return response(id, tokens, { ...call, ...tool, call_id: id });
  },
  say: (id, text) =>
    response(id, 1, {
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text }],
    }),
};

/**
 * @param {string} id
 * @param {number} tokens
 * @param {object} item
 * @returns {Event[]}
 */
function response(id, tokens, item) {
  const usage = { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ];
}

/** @type {Dialect} */
export const openaiChat = {
  path: /^\/v1\/chat\/completions$/,
  call: (id, { name, input }, tokens) => {
    const call = {
      index: 0,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    };
    return completion(id, tokens, "tool_calls", { tool_calls: [call] });
  },
  say: (id, content) => completion(id, 1, "stop", { content }),
};

/**
 * @param {string} id
 * @param {number} tokens
 * @param {string} reason
 * @param {object} delta
 * @returns {Event[]}
 */
function completion(id, tokens, reason, delta) {
  const usage = { prompt_tokens: tokens, completion_tokens: 1 };
  return [{ id, usage, choices: [{ index: 0, delta, finish_reason: reason }] }];
}

/** @type {Dialect} */
export const googleContent = {
  path: /:streamGenerateContent/,
  call: (id, { name, input }, tokens) =>
    candidate(tokens, { functionCall: { id, name, args: input } }),
  say: (_id, text) => candidate(1, { text }),
};

/**
 * @param {number} tokens
 * @param {object} part
 * @returns {Event[]}
 */
function candidate(tokens, part) {
  const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
  return [{ candidates, usageMetadata: { promptTokenCount: tokens } }];
}
