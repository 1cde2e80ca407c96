-- Builds records, indexes them by name, sorts them and prints a report, as an application's script does.
local function record(number)
  return {name = "item-" .. number, price = (number * 7919) % 1000 / 4, stock = number % 13}
end

local function value_of(item) return item.price * item.stock + math.sqrt(item.price) end

local total = 0
for _ = 1, tonumber(arg[1]) do
  local items, by_name, lines = {}, {}, {}
  for number = 1, 5000 do
    items[number] = record(number)
    by_name[items[number].name] = items[number]
  end
  table.sort(items, function(a, b) return a.price < b.price or a.price == b.price and a.name < b.name end)
  for index, item in ipairs(items) do
    for _ = 1, 8 do total = total + value_of(by_name[item.name]) end
    lines[index] = item.name:upper() .. ":" .. item.stock
  end
  for word in table.concat(lines, " "):gmatch("%S+") do total = total + #word end
end
print(total)
