-- Sends the requests in the file named by the argument, in order and over again. A NUL ends each.
local requests, position = {}, 0

function init(args)
  local text = assert(io.open(args[1], "rb")):read("*a")
  for entry in text:gmatch("([^%z]+)%z") do
    requests[#requests + 1] = entry
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary)
  local errors = summary.errors
  io.write(string.format("%d %d %d %d %d\n", summary.requests, summary.bytes, summary.duration,
    errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
