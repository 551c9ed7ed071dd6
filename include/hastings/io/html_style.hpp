// The look of the HTML report. Its four chain colours can be told apart with colour blindness.
#pragma once

namespace hastings::detail {

inline constexpr const char* html_style = R"css(
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{max-width:1164px;margin:0 auto;padding:28px 32px;background:#fff;color:#1c2530;
  font:15px/1.45 -apple-system,"Segoe UI",Helvetica,Arial,sans-serif;overflow-wrap:anywhere}
h1{font-size:26px;margin:0 0 14px}
h2{font-size:19px;margin:30px 0 4px}
h3{font-size:15px;margin:0}
p{margin:4px 0}
a{color:inherit;text-decoration-color:#b8c2cc}
.note,dt,footer,h3 span{color:#5a6673;font-size:13px;font-weight:400}
h3 span{margin-left:12px}
footer{margin-top:30px}
.verdict{padding:12px 18px;border-left:5px solid var(--ink);background:var(--wash)}
.verdict h2{margin:0;color:var(--ink)}
.verdict ul{margin:6px 0 2px;padding-left:20px}
.good{--ink:#17703f;--wash:#ebf6ef}
.wary{--ink:#8a5a00;--wash:#fdf4df}
.bad{--ink:#b3261e;--wash:#fcedeb}
td.bad,span.bad{color:var(--ink);background:var(--wash);font-weight:600}
span.bad{padding:1px 8px;border-radius:9px}
dl{display:flex;flex-wrap:wrap;justify-content:space-between;gap:8px 24px;margin:16px 0 0}
dd{margin:0;font-size:18px}
.table{max-height:560px;overflow:auto;margin:8px 0}
table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:3px 10px;text-align:right;white-space:nowrap;border-bottom:1px solid #e6eaee}
th{position:sticky;top:0;background:#f1f4f7;font-weight:600}
tr>:first-child{text-align:left}
tbody tr:hover{background:#f7f9fb}
.quantity{padding:8px 0 4px;border-top:1px solid #e6eaee;break-inside:avoid;scroll-margin:30px}
.plots{display:grid;grid-template-columns:78fr 54fr 44fr 44fr}
.heads{position:sticky;top:0;margin-top:8px;padding:4px 0;background:#f1f4f7;text-align:center;
  font-size:14px;font-weight:600}
svg{display:block;width:100%;overflow:visible}
path{fill:none;stroke-linejoin:round}
text{font-size:21px;fill:var(--ink,#5a6673);text-anchor:middle}
.start{text-anchor:start}
.end{text-anchor:end}
.name{font-size:26px;font-weight:600;fill:#1c2530}
.large{font-size:36px;fill:#1c2530}
.halo{stroke:#fff;stroke-width:6;paint-order:stroke}
.c0{--ink:#1b6cb0}.c1{--ink:#d98200}.c2{--ink:#12966e}.c3{--ink:#c0508f}
.axis{stroke:#8995a1;stroke-width:1.5}
.cell{stroke:#d5dce2;stroke-width:2}
.level{stroke:#1c2530;stroke-width:1.2;stroke-dasharray:6 5}
.range{fill:#e8ecf0}
.trace{stroke:var(--ink);stroke-width:1.7;opacity:.85}
.chain{stroke:var(--ink);stroke-width:2;opacity:.8}
.ranks{fill:var(--ink);opacity:.75}
.area{fill:#edf2f7}
.inner{fill:#c9dae9}
.bars{fill:#aec7dd}
.outline{stroke:#1c2530;stroke-width:3}
.lags{stroke:#46617a;stroke-width:5}
.dots{stroke:#1b5f9c;stroke-width:6;stroke-linecap:round;opacity:.3}
@media screen and (max-width:760px){
  body{padding:16px}.plots{grid-template-columns:3fr 2fr}.heads{position:static}}
@media print{body{padding:0}.table{max-height:none}.heads,th{position:static}h2{break-after:avoid}}
)css";

}  // namespace hastings::detail
