// The curl command for a request. A POSIX shell and curl both read every value as plain text.

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// In -F, curl gives ; and , meanings of its own unless the name is in double quotes, and reads - as standard input.
function fileField(name) {
  if (/^\w[\w.-]*$/.test(name)) return `file=@${name}`;
  return `file=@"./${name.replace(/["\\]/g, "\\$&")}"`;
}

const textField = ([name, text]) => `--form-string ${shellWord(`${name}=${text}`)}`;

export function curlCommand({ url, file, pairs, resultName, needsKey }) {
  const lines = [
    "curl --fail-with-body",
    // The key itself stays out of the clipboard and the shell's history.
    ...(needsKey ? ['-H "Authorization: Bearer $REBALANCE_API_KEY"'] : []),
    file.source ? textField(["source", file.name]) : `-F ${shellWord(fileField(file.name))}`,
    ...pairs.map(textField),
    shellWord(url),
    ...(resultName ? [`-o ${shellWord(resultName)}`] : []),
  ];
  return lines.join(" \\\n  ");
}
