-- SPDX-License-Identifier: GPL-2.0-or-later
-- Sub-dissectors for the tests. Each shows the body that it got as text.
local function protocol(name)
    local proto = Proto(name, name:upper() .. " over SRD")
    local text = ProtoField.string(name .. ".text", "Text")
    proto.fields = { text }
    return proto, function(tvb, pinfo, tree)
        tree:add(proto, tvb()):add(text, tvb())
        pinfo.cols.info = name
        return tvb:len()
    end
end

local by_qp, show_by_qp = protocol("byqp")
function by_qp.dissector(tvb, pinfo, tree)
    if tvb:raw() == "decline" then
        return 0
    end
    -- A tunnel's dissector changes these.
    pinfo.dst_port = 9
    return show_by_qp(tvb, pinfo, tree)
end
DissectorTable.get("srd.qp"):add(100, by_qp)

local chosen, show_chosen = protocol("chosen")
chosen.dissector = show_chosen
DissectorTable.get("srd.qp"):add_for_decode_as(chosen)

local guessed, show_guessed = protocol("guessed")
guessed:register_heuristic("srd", function(tvb, pinfo, tree)
    return tvb:raw():sub(1, 5) == "magic" and show_guessed(tvb, pinfo, tree) > 0
end)
