-- For wrk: one request in ten is the list, and the rest are rows. It ends by printing the figures that `run` reads.
request = function()
  return wrk.format("GET", "/articles/" .. (math.random(10) == 1 and "top" or math.random(1000)))
end

done = function(summary, latency)
  local e = summary.errors
  print(string.format("figures %d %.0f %.2f %.2f %d", summary.requests, summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
